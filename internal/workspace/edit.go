package workspace

import "os"

// Edit replaces the content of tracked files, until the next Checkout.
func (w *Workspace) Edit(names []string, edit func(name string, content []byte) []byte) error {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		info, err := root.Stat(name)
		if err != nil {
			return err
		}
		content, err := root.ReadFile(name)
		if err != nil {
			return err
		}
		// A package manager may have linked to the file, and its copy outlasts the next Checkout.
		if err := root.Remove(name); err != nil {
			return err
		}
		if err := root.WriteFile(name, edit(name, content), info.Mode().Perm()); err != nil {
			return err
		}
	}
	return nil
}
