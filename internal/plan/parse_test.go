package plan

// Parse reads a plan from a file's content, and touches no file. The name
// becomes the plan's Path, and its Title when it has none.
func Parse(name string, data []byte) (*Plan, error) {
	doc, err := parse(name, data, "")
	if err != nil {
		return nil, err
	}
	return doc.Plan, nil
}
