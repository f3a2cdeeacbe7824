// Package ownspec shows how another project writes a spec on podproof's
// framework. It imports nothing that another module could not.
package ownspec
