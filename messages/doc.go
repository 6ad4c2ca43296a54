// Package messages holds the messages of every protocol, a file for each.
//
// A message belongs to its receiver once it is sent. Reply channels have room
// for their one answer, so an actor never blocks on a sender that has left.
package messages
