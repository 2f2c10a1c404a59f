package config

import (
	"fmt"
	"strings"
)

// suggestChoice names the choice nearest to input by edit distance, or else lists all choices.
func suggestChoice(input string, choices []string) string {
	const maxDistance = 3
	best, bestDistance := "", min(maxDistance, len(input)/2)+1
	for _, choice := range choices {
		if len(input) > len(choice)+maxDistance {
			continue
		}
		if distance := getEditDistance(strings.ToLower(input), choice); distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "expected one of: " + strings.Join(choices, ", ")
}

func getEditDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
