// Package systemtest holds the tests that need real processes: replicas that race, are killed or paused,
// and lose their database, their storage or their disk. It has no code but tests, which run on Unix.
//
// The test binary runs itself as each replica. The tests know the service by its HTTP interface, its log and
// what it leaves in the catalog and in storage; the product has no hook for them.
package systemtest
