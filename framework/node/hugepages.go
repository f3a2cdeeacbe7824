package node

import "fmt"

// HugePages is the change that sets aside pages of 2 MiB. It fails if the kernel finds fewer. A container's kernel is its host's, so it is only for a virtual machine.
func HugePages(count int) Change {
	const file = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
	return Change{
		Name:  "huge-pages",
		Do:    fmt.Sprintf(`echo %[1]d >%[2]s; [ "$(cat %[2]s)" = %[1]d ]`, count, file),
		Undo:  "echo 0 >" + file + `; systemctl restart "$KUBELET_UNIT"`, // A kubelet counts them when it starts.
		Limit: changeLimit,
	}
}
