"""Serve the same values over OPC UA. Only this output's own process imports asyncua."""

import asyncio
import hmac
import importlib.util
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from inspector.contracts import registers
from inspector.errors import UsageError
from inspector.records.keys import kept_secret, new_token
from inspector.runtime.arrivals import Arrivals
from inspector.runtime.line_file import LineConfig
from inspector.runtime.service import ListeningSettings, Output, Service
from inspector.stream.addresses import Address, is_local
from inspector_drivers.settings import FilePath

NAMESPACE = "urn:inline-inspector"
USER = "plc"
PASSWORD_FILE = "opcua-password"
_TYPES = {"uint16": "UInt16", "int16": "Int16", "uint32": "UInt32"}


class OpcuaSettings(ListeningSettings):
    bind: Address = "127.0.0.1:4840"
    certificate: FilePath | None = None
    private_key: FilePath | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("certificate and private_key go together")
        return self


class _Users:
    """Anyone may read. The one user may write the inputs. Nobody is an administrator."""

    def __init__(self, password: str) -> None:
        self._password = password.encode()

    def get_user(
        self,
        iserver: Any,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> Any:
        from asyncua.crypto.permission_rules import User, UserRole

        if username is None:
            return User(UserRole.User)
        right = username == USER and hmac.compare_digest((password or "").encode(), self._password)
        return User(UserRole.User, USER) if right else None


def _with_format(path: Path) -> tuple[bytes, str]:
    """asyncua goes by the suffix, and takes `.crt` and `.key` for DER."""
    content = path.read_bytes()
    return content, "pem" if b"-----BEGIN" in content else "der"


async def _load_identity(server: Any, certificate: Path, private_key: Path) -> None:
    from cryptography import x509

    await server.load_certificate(*_with_format(certificate))
    key, key_format = _with_format(private_key)
    await server.load_private_key(key, None, key_format)
    names = [
        each.value
        for each in server.iserver.certificate.extensions
        if isinstance(each.value, x509.SubjectAlternativeName)
    ]
    uris = names[0].get_values_for_type(x509.UniformResourceIdentifier) if names else []
    if not uris:
        raise UsageError(
            f"{certificate} has no URI among its alternative names, which clients need"
        )
    await server.set_application_uri(uris[0])


async def _open(config: LineConfig) -> Any:
    from asyncua import Server, ua

    settings = config.output("opcua", OpcuaSettings)
    server = Server(user_manager=_Users(kept_secret(config.state_dir / PASSWORD_FILE, new_token)))
    await server.init()
    server.set_endpoint(f"opc.tcp://{settings.bind}/")
    server.set_server_name(f"inline-inspector {config.name}")
    server.allow_remote_admin(False)
    policy = ua.SecurityPolicyType.NoSecurity
    if settings.certificate and settings.private_key:
        await _load_identity(server, settings.certificate, settings.private_key)
        policy = ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt
    server.set_security_policy([policy])
    tokens = [ua.AnonymousIdentityToken]
    # Off loopback and unencrypted, a password would cross the network in the clear.
    if settings.certificate or is_local(settings.bind):
        tokens.append(ua.UserNameIdentityToken)
    server.set_identity_tokens(tokens)
    return server


async def _add_nodes(server: Any) -> dict[str, Any]:
    """Return each value's node id, by its name."""
    from asyncua import ua

    space = await server.register_namespace(NAMESPACE)
    node_ids = {}
    for folder_name, block in (("Outputs", registers.OUTPUTS), ("Inputs", registers.INPUTS)):
        folder = await server.nodes.objects.add_object(
            ua.NodeId(folder_name, space), ua.QualifiedName(folder_name, space)
        )
        for value in block:
            node_ids[value.name] = ua.NodeId(value.name, space)
            kind = ua.VariantType[_TYPES[value.kind]]
            name = ua.QualifiedName(value.name, space)
            node = await folder.add_variable(node_ids[value.name], name, 0, kind)
            meaning = ua.DataValue(ua.Variant(ua.LocalizedText(value.meaning)))
            await node.write_attribute(ua.AttributeIds.Description, meaning)
            await node.set_writable(block is registers.INPUTS)
    return node_ids


def _take_writes(server: Any, service: Service, arrivals: Arrivals) -> None:
    from asyncua import ua
    from asyncua.common.callback import CallbackType

    def check(event: Any, _dispatcher: Any) -> None:
        if event.is_external and not (event.user and event.user.name == USER):
            raise ua.uaerrors.BadUserAccessDenied

    def forward(event: Any, _dispatcher: Any) -> None:
        pairs = zip(event.request_params.NodesToWrite, event.response_params, strict=True)
        written = {
            each.NodeId.Identifier: each.Value.Value.Value
            for each, result in pairs
            if result.is_good()
        }
        if event.is_external and written:
            service.tell(arrivals.stamped(written))

    server.subscribe_server_callback(CallbackType.PreWrite, check)
    server.subscribe_server_callback(CallbackType.PostWrite, forward)


async def _run(service: Service) -> None:
    from asyncua import ua

    server = await _open(service.config)
    node_ids = await _add_nodes(server)
    arrivals = Arrivals(service)
    _take_writes(server, service, arrivals)
    async with server:
        service.ready()
        shown: dict[str, int] = {}
        while service.keep_running():
            values = service.registers_now()
            # Nothing here yields to a client, so one read request sees one snapshot.
            for name, kind, _ in registers.OUTPUTS:
                if shown.get(name) != values[name]:
                    variant = ua.Variant(values[name], ua.VariantType[_TYPES[kind]])
                    stamped = ua.DataValue(variant, SourceTimestamp=datetime.now(UTC))
                    await server.write_attribute_value(node_ids[name], stamped)
            shown = values
            arrivals.awake()
            await asyncio.sleep(Arrivals.PERIOD_S)


def _need_the_extra(_config: LineConfig) -> None:
    if not importlib.util.find_spec("asyncua"):
        raise UsageError("[opcua] needs the extra: install inline-inspector with [opcua]")


def serve(service: Service) -> None:
    asyncio.run(_run(service))


OUTPUT = Output(serve, OpcuaSettings, prepare=_need_the_extra, talks_to_plc=True)
