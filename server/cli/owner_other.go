//go:build !unix

package cli

// checkOwner has nothing to check where new files take their folder's permissions.
func checkOwner(string) error { return nil }
