inject() { stop_unit "$RUNTIME_UNIT" TERM; }
undo() { start_unit "$RUNTIME_UNIT"; }
