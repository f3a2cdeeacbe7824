inject() { stop_unit "$RUNTIME_UNIT" KILL; }
undo() { start_unit "$RUNTIME_UNIT"; }
