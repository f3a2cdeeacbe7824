// Package setups runs podproof in the set-ups that users have, each recreated on this
// machine. Its tests make real clusters, so they need root and the flag -podproof: `make setups` runs them.
package setups
