package archive

// Differing returns two snapshots of a mailbox without the rows that are the
// same in both. Their Events are the same, and far fewer rows are decoded.
// Snapshots of two sources are not compared, so they stay whole.
func Differing(before, after *Snapshot) (onlyBefore, onlyAfter *Snapshot) {
	onlyBefore, onlyAfter = new(*before), new(*after)
	if before.Ref.Source != after.Ref.Source {
		return onlyBefore, onlyAfter
	}
	onlyBefore.lines, onlyAfter.lines = nil, nil
	index := make(map[string]int, len(before.lines))
	for i, line := range before.lines {
		index[string(line)] = i
	}
	shared := make([]bool, len(before.lines))
	for _, line := range after.lines {
		if i, ok := index[string(line)]; ok {
			shared[i] = true
		} else {
			onlyAfter.lines = append(onlyAfter.lines, line)
		}
	}
	for i, line := range before.lines {
		if !shared[i] {
			onlyBefore.lines = append(onlyBefore.lines, line)
		}
	}
	return onlyBefore, onlyAfter
}
