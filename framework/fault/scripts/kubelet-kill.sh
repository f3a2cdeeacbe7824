inject() { stop_unit "$KUBELET_UNIT" KILL; }
undo() { start_unit "$KUBELET_UNIT"; }
