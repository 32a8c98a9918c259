//go:build !unix

package bolt

// initialMapSize reserves nothing, since Windows would make the file as large as its map.
func initialMapSize() int { return 0 }
