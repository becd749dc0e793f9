package cache

// A stamp is the state of a local file, such that no write can leave it the same.
type stamp struct {
	size    int64
	changed int64 // the inode's change time, which unlike its modification time cannot be set back
	// settled says that the change time is old enough for any further write to move it,
	// however coarse the file system's clock. Only a settled stamp may be remembered.
	settled bool
}
