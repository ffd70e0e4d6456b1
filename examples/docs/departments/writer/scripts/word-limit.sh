#!/bin/sh
# Usage: word-limit.sh MAX_WORDS FILE
# Prints the line on which FILE exceeds MAX_WORDS, and then exits with 1.
awk -v max_words="$1" '
  { word_count += NF }
  word_count > max_words && !first_line { first_line = NR }
  END {
    if (first_line) printf "%s:%d: the page has %d words, and the limit is %d\n", FILENAME, first_line, word_count, max_words
    exit first_line > 0
  }
' "./$2"
