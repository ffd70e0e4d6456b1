package breakdown

// Speech rates in words per minute: the natural rate, and the fastest rate that editing can achieve.
const (
	NaturalWordsPerMinute = 150
	BriskWordsPerMinute   = 190
)

// SpeechSeconds returns the duration of text at wordsPerMinute, rounded up.
func SpeechSeconds(text string, wordsPerMinute int) int {
	return (CountWords(text)*60 + wordsPerMinute - 1) / wordsPerMinute
}

// maxFullPaceWords is the number of leading words of a paragraph that are timed as action. Later words count as description.
const maxFullPaceWords = 20

// ActionSeconds estimates text's duration: maxFullPaceWords words at NaturalWordsPerMinute, and later words at triple speed.
func ActionSeconds(text string) int {
	wordCount := CountWords(text)
	wordCount = min(wordCount, maxFullPaceWords) + max(wordCount-maxFullPaceWords, 0)/3
	return (wordCount*60 + NaturalWordsPerMinute - 1) / NaturalWordsPerMinute
}
