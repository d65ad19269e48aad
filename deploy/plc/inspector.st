(* IEC 61131-3 Structured Text. NOT YET TRIED ON A PLC.
   Let the Modbus client read input registers 0 to 47 into IR in one request, and write HR to
   holding registers 0 to 7 in one request, about every 100 ms. registers.csv names each. *)

FUNCTION_BLOCK Inspector
VAR_INPUT
    IR : ARRAY[0..47] OF WORD;
    AutoSelected : BOOL;        (* the operator's switch *)
    GapReadback : UINT;         (* µm; 0 on a slab line *)
    GapMin, GapMax : UINT;      (* the PLC owns the limits and the roll protection *)
    NextPartId : UDINT;         (* new for each slab; set it straight after the last trigger,
                                   so that HR is written well before the slab's own *)
    ModelNumber : UINT;
END_VAR
VAR_OUTPUT
    HR : ARRAY[0..7] OF WORD;
    Alive : BOOL;
    ApplyGap : BOOL;            (* otherwise leave the rolls where they are *)
    GapSetpoint : UINT;
    NewSlab : BOOL;             (* for one scan *)
    SlabPartId : UDINT;
    SlabClass : UINT;           (* 0: send it to review *)
    SlabsLost : BOOL;
END_VAR
VAR
    Beat, Silence, Rearm : TON;
    LastHeartbeat, BootHigh, BootLow : WORD;
    Armed : BOOL;
END_VAR

Beat(IN := NOT Beat.Q, PT := T#250MS);
IF Beat.Q THEN
    HR[0] := UINT_TO_WORD(WORD_TO_UINT(HR[0]) MOD 65535 + 1);
END_IF;
Silence(IN := IR[2] = LastHeartbeat, PT := T#2S);
LastHeartbeat := IR[2];
Alive := NOT Silence.Q AND IR[0] = 16#1234 AND IR[1] = 16#5678;

(* After a restart the permit is 0 until the inspector has heard it, and is then given anew. *)
IF IR[4] <> BootHigh OR IR[5] <> BootLow THEN
    BootHigh := IR[4];
    BootLow := IR[5];
    Armed := FALSE;
    Rearm(IN := FALSE);
END_IF;
Rearm(IN := Alive AND (IR[3] AND 16#0080) <> 0, PT := T#1S);
Armed := Armed OR Rearm.Q;
HR[1] := SEL(Armed AND AutoSelected, WORD#0, WORD#1);
HR[2] := 0;                     (* 1 only to rehearse with a simulated line *)
HR[3] := UINT_TO_WORD(GapReadback);
HR[4] := DWORD_TO_WORD(SHR(UDINT_TO_DWORD(NextPartId), 16));
HR[5] := UDINT_TO_WORD(NextPartId);
HR[7] := UINT_TO_WORD(ModelNumber);

(* Mill: both Valid and Automatic. *)
ApplyGap := Alive AND AutoSelected AND (IR[3] AND 16#0003) = 16#0003;
GapSetpoint := LIMIT(GapMin, WORD_TO_UINT(IR[28]), GapMax);

(* Slabs: take each result once, and acknowledge it by its number. *)
NewSlab := Alive AND (IR[3] AND 16#0004) <> 0 AND IR[11] <> HR[6];
IF NewSlab THEN
    SlabPartId := DWORD_TO_UDINT(SHL(WORD_TO_DWORD(IR[14]), 16) OR WORD_TO_DWORD(IR[15]));
    SlabClass := SEL((IR[3] AND 16#0001) <> 0, UINT#0, WORD_TO_UINT(IR[16]));
    HR[6] := IR[11];
END_IF;
SlabsLost := (IR[3] AND 16#0008) <> 0;
END_FUNCTION_BLOCK
