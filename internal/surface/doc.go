// Package surface has only tests. They hold everything that another program may rely on against the lists in
// testdata, which only ever grow. After adding to the surface:
//
//	go test ./internal/surface -update
package surface
