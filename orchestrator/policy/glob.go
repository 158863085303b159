package policy

// Match reports whether name fits pattern, in which * stands for any text, dots and slashes
// included, and ? for one character. Letter case matters.
func Match(pattern, name string) bool {
	want, have := []rune(pattern), []rune(name)
	w, h := 0, 0
	afterStar, starEnd := -1, 0 // only the last star ever needs to take more
	for h < len(have) {
		switch {
		case w < len(want) && want[w] == '*':
			w++
			afterStar, starEnd = w, h
		case w < len(want) && (want[w] == '?' || want[w] == have[h]):
			w, h = w+1, h+1
		case afterStar >= 0:
			starEnd++
			w, h = afterStar, starEnd
		default:
			return false
		}
	}
	for w < len(want) && want[w] == '*' {
		w++
	}
	return w == len(want)
}
