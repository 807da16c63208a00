package disk

import "math"

// LeastRoom returns the free bytes of the fullest disk that holds one of the
// folders, and that folder.
func LeastRoom(dirs ...string) (least uint64, where string) {
	least = math.MaxUint64
	for _, dir := range dirs {
		if room, err := free(dir); err == nil && room < least {
			least, where = room, dir
		}
	}
	return least, where
}
