// Package reference is the root of a library that says what Kubernetes should
// do with a pod, as pure functions over the API types. The suites take their
// expected values from it, and any other module can import it with no replace
// directive: it depends only on k8s.io/api and k8s.io/apimachinery.
//
// The root holds no code. Each package below it answers one question:
//
//   - lifecycle: what may a pod on a node do, and what is due?
//   - podsort: in which order does the kubelet take a batch of pods?
//   - admission: which of them does it admit, and why does it reject the rest?
//   - podorder: in which order does it end them, in a shutdown or under pressure?
//   - drivercalls: in which order does it call the drivers of volumes and devices?
//   - generation: which observedGeneration does a status or a condition get?
//   - daemonfit: does a DaemonSet's pod fit a node?
//   - restartpolicy: how often does a container run?
//   - podmove: which steps move a pod to another node?
//
// The library never calls Kubernetes' own implementation, because an oracle
// that shared the code under test would share its bugs. Differential tests
// elsewhere in this module compare the two.
package reference
