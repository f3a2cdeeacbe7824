inject() { stop_unit "$KUBELET_UNIT" TERM; }
undo() { start_unit "$KUBELET_UNIT"; }
