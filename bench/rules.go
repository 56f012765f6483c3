//go:build unix

package main

var ruleContests []contest
