//go:build unix

package main

var clusterContests []contest
