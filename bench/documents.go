//go:build unix

package main

var documentContests []contest
