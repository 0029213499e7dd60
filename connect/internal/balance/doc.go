// Package balance decides which worker runs what. It does no I/O, and is told
// the time.
//
// In each round of the group, every member sends a [Report] of what it holds,
// one of them makes a [Plan] from all reports, and each gets its [Assignment].
// A [Holder] keeps a member's side between the rounds, and a [Lease] says until
// when that is good.
//
// No unit ever runs twice, because of three rules:
//
//   - A plan gives out only what no report claims. So a move takes two rounds:
//     one takes the unit away, and the member asks for the next when it has stopped.
//   - A member claims all that it runs or may yet start.
//   - A member gives all up before the coordinator can hold a round without it.
//
// A plan needs no memory of earlier ones, so any member can make the next.
package balance
