//go:build unix

package main

var databaseContests []contest
