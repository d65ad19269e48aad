"""Serve the same values over OPC UA."""

import asyncio
import hmac
from datetime import UTC, datetime
from typing import Any

from asyncua import Server, ua
from asyncua.common.callback import CallbackType
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.user_managers import UserManager

from inspector.line import config
from inspector.records.keys import kept_secret, new_token
from inspector.services.service import Outputs, Service
from inspector_drivers import registers

NAMESPACE, USER, PASSWORD_FILE = "urn:inline-inspector", "plc", "opcua-password"
_TYPES = {
    "uint16": ua.VariantType.UInt16,
    "int16": ua.VariantType.Int16,
    "uint32": ua.VariantType.UInt32,
}
_PERIOD_S = 0.02


class _Users(UserManager):  # type: ignore[misc]
    """Anyone may read. The one user may write the inputs. Nobody is an administrator."""

    def __init__(self, password: str) -> None:
        self._password = password.encode()

    def get_user(
        self,
        iserver: Any,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if username is None:
            return User(UserRole.User)
        right = username == USER and hmac.compare_digest((password or "").encode(), self._password)
        return User(UserRole.User, USER) if right else None


async def _open(service: Service, settings: config.Opcua) -> Server:
    server = Server(
        user_manager=_Users(kept_secret(service.config.state_dir / PASSWORD_FILE, new_token))
    )
    await server.init()
    server.set_endpoint(f"opc.tcp://{settings.bind}/")
    server.set_server_name(f"inline-inspector {service.config.name}")
    server.allow_remote_admin(False)
    policy = ua.SecurityPolicyType.NoSecurity
    if settings.certificate and settings.private_key:
        await server.load_certificate(str(settings.certificate))
        await server.load_private_key(str(settings.private_key))
        policy = ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt
    server.set_security_policy([policy])
    # Off loopback and unencrypted, a password would cross the network in the clear.
    may_log_in = settings.certificate or config.is_local(settings.bind)
    server.set_identity_tokens(
        [ua.AnonymousIdentityToken, *([ua.UserNameIdentityToken] if may_log_in else [])]
    )
    return server


async def _run(service: Service, settings: config.Opcua) -> None:
    server, outputs = await _open(service, settings), Outputs(service.orders)
    space, nodes = await server.register_namespace(NAMESPACE), {}
    for folder_name, block in (("Outputs", registers.OUTPUTS), ("Inputs", registers.INPUTS)):
        folder = await server.nodes.objects.add_object(
            ua.NodeId(folder_name, space), ua.QualifiedName(folder_name, space)
        )
        for value in block:
            name = ua.QualifiedName(value.name, space)
            nodes[value] = node = await folder.add_variable(
                ua.NodeId(value.name, space), name, 0, _TYPES[value.kind]
            )
            await node.write_attribute(
                ua.AttributeIds.Description,
                ua.DataValue(ua.Variant(ua.LocalizedText(value.meaning))),
            )
            await node.set_writable(block is registers.INPUTS)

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
            service.line.tell("plc", **written)

    server.subscribe_server_callback(CallbackType.PreWrite, check)
    server.subscribe_server_callback(CallbackType.PostWrite, forward)
    async with server:
        service.ready()
        shown: dict[str, int] = {}
        while service.going:
            values = outputs.now()
            # Nothing here yields to a client, so one read request sees one snapshot.
            for value in registers.OUTPUTS:
                if shown.get(value.name) != values[value.name]:
                    variant = ua.Variant(values[value.name], _TYPES[value.kind])
                    await server.write_attribute_value(
                        nodes[value].nodeid,
                        ua.DataValue(variant, SourceTimestamp=datetime.now(UTC)),
                    )
            shown = values
            await asyncio.sleep(_PERIOD_S)


def serve(service: Service) -> None:
    assert service.config.opcua
    asyncio.run(_run(service, service.config.opcua))
