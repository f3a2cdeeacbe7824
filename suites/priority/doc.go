// Package priority checks the order in which a kubelet admits and starts pods,
// as released and with the candidate kubelet's two gates.
package priority
