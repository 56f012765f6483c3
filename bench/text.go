//go:build unix

package main

var textContests []contest
