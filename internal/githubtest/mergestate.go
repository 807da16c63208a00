package githubtest

// mergeState is the mergeable_state of an open pull request that has no conflict.
func (s *Server) mergeState(i *Issue) string {
	if i.Draft {
		return "draft"
	}
	return "clean"
}
