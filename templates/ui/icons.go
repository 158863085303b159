package ui

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	ring  = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0"
	sheet = "M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8zM14 3v5h5"
	guard = "M12 3l8 3v6c0 4.5-3.2 7.7-8 9-4.8-1.3-8-4.5-8-9V6z"
)

// icons are strokes on a 24 by 24 grid.
var icons = map[string]string{
	"alert":         "M12 4l9.5 16h-19zM12 10v4M12 17v.01",
	"arrow-down":    "M12 5v14M6 13l6 6 6-6",
	"arrow-left":    "M19 12H5M11 6l-6 6 6 6",
	"arrow-right":   "M5 12h14M13 6l6 6-6 6",
	"arrow-up":      "M12 19V5M6 11l6-6 6 6",
	"attach":        "M19 11l-7.5 7.5a4.6 4.6 0 0 1-6.5-6.5l8-8a3.1 3.1 0 0 1 4.4 4.4l-8 8a1.5 1.5 0 0 1-2.2-2.2L14.5 7",
	"audit":         sheet + "M9 13h6M9 17h4",
	"ban":           ring + "M5.7 5.7l12.6 12.6",
	"bell":          "M6 10a6 6 0 0 1 12 0v4l2 3H4l2-3zM10 20.5h4",
	"chart":         "M4 4v16h16M9 16v-4M13 16V8M17 16v-6",
	"chat":          "M6 4h12a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H9l-5 4V6a2 2 0 0 1 2-2z",
	"check":         "M5 12.5l4.5 4.5L19 7",
	"check-circle":  ring + "M8 12.5l3 3 5-6",
	"chevron-down":  "M6 9l6 6 6-6",
	"chevron-left":  "M15 6l-6 6 6 6",
	"chevron-right": "M9 6l6 6-6 6",
	"clock":         ring + "M12 7v5l3 2",
	"code":          "M8 7l-5 5 5 5M16 7l5 5-5 5",
	"copy":          "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM5 15a2 2 0 0 1-1-2V6a2 2 0 0 1 2-2h7a2 2 0 0 1 2 1",
	"download":      "M12 4v11M7 10l5 5 5-5M5 20h14",
	"edit":          "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
	"external":      "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
	"eye":           "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM9.5 12a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0",
	"file":          sheet,
	"filter":        "M4 6h16M7 12h10M10 18h4",
	"globe":         ring + "M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18",
	"help":          ring + "M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 17v.01",
	"image":         "M4 5h16v14H4zM4 16l5-5 6 6 2-2 3 3M15.5 9v.01",
	"inbox":         "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
	"info":          ring + "M12 11v5M12 8v.01",
	"key":           "M4 15a4 4 0 1 0 8 0a4 4 0 1 0-8 0M11 12l9-8M16.5 7.5l3 3",
	"link":          "M9 15l6-6M11 6l1-1a5 5 0 0 1 7 7l-1 1M13 18l-1 1a5 5 0 0 1-7-7l1-1",
	"lock":          "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
	"menu":          "M4 7h16M4 12h16M4 17h16",
	"minus":         "M5 12h14",
	"monitor":       "M3 5h18v12H3zM9 21h6M12 17v4",
	"moon":          "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
	"more":          "M4.5 12a.7 .7 0 1 0 0-.01M11.3 12a.7 .7 0 1 0 0-.01M18.1 12a.7 .7 0 1 0 0-.01",
	"play":          "M7 5l12 7-12 7z",
	"plus":          "M12 5v14M5 12h14",
	"refresh":       "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5",
	"seal":          "M5 21h14M5 17v-2a2 2 0 0 1 2-2h3c0-3-1.5-4-1.5-6.5a3.5 3.5 0 0 1 7 0C15.5 9 14 10 14 13h3a2 2 0 0 1 2 2v2z",
	"search":        "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l4.5 4.5",
	"settings":      "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0a2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
	"shield":        guard + "M9 12l2 2 4-4",
	"sign-out":      "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
	"spinner":       "M21 12a9 9 0 1 1-9-9",
	"stop":          "M7 7h10v10H7z",
	"sun":           "M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5 5l1.5 1.5M17.5 17.5L19 19M5 19l1.5-1.5M17.5 6.5L19 5",
	"table":         "M4 5h16v14H4zM4 10h16M10 5v14",
	"tools":         "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM17 14v6M14 17h6",
	"trace":         "M4 6h7M8 12h8M13 18h7",
	"trash":         "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
	"undo":          "M9 4L4 9l5 5M4 9h10a5.5 5.5 0 0 1 0 11h-3",
	"user":          "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4.5 20.5c1-7 14-7 15 0",
	"users":         "M5.5 8a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M2.5 20c.5-7 12.5-7 13 0M16 4.7a3.5 3.5 0 0 1 0 6.6M18 15c2 .7 3.3 2.5 3.5 5",
	"x":             "M6 6l12 12M18 6L6 18",
	"x-circle":      ring + "M9 9l6 6M15 9l-6 6",
}

// sprite defines every icon once per page, which keeps live updates small.
var sprite = sync.OnceValue(func() string {
	var b strings.Builder
	b.WriteString(`<svg class="sprite" aria-hidden="true">`)
	for _, name := range slices.Sorted(maps.Keys(icons)) {
		b.WriteString(`<symbol id="i-` + name + `" viewBox="0 0 24 24"><path d="` + icons[name] + `"/></symbol>`)
	}
	return b.String() + `</svg>`
})
