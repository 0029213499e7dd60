// Package java reproduces what shows of Java's library in the output of Connect
// and Debezium: the order of a HashMap, as in offset keys, and the calendar.
//
// This package is not for users, and may change in any release.
package java

import (
	"cmp"
	"slices"
	"unicode/utf16"
)

// DefaultBuckets is the capacity with which a HashMap begins.
const DefaultBuckets = 16

// StringHash is String.hashCode, which runs over UTF-16.
func StringHash(s string) (h uint32) {
	for _, r := range s {
		if r > 0xffff {
			var high rune
			high, r = utf16.EncodeRune(r)
			h = 31*h + uint32(high)
		}
		h = 31*h + uint32(r)
	}
	return h
}

// Bucket is the place of a key in a HashMap that began with so many buckets
// and has grown to hold so many entries. The map iterates by bucket, and within
// one in the order of insertion, unless nine keys share it.
func Bucket(hash uint32, buckets, entries int) int {
	for entries > buckets*3/4 {
		buckets *= 2
	}
	return int(hash^hash>>16) & (buckets - 1)
}

// SortAsHashMap puts keys, given in the order of their insertion, into the
// order in which a default HashMap iterates over them.
func SortAsHashMap(keys []string) {
	bucket := func(key string) int { return Bucket(StringHash(key), DefaultBuckets, len(keys)) }
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(bucket(a), bucket(b)) })
}
