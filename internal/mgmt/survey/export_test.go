package survey

// CheckSound is Check with no fallback.
var CheckSound = checkSound
