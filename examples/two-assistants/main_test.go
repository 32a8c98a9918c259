package main

import (
	"context"
	"fmt"
)

func Example() {
	fmt.Println(run(context.Background()))
	// Output:
	// 1. Ann and Bob each give their assistant a manifest
	//    ann/assistant, version 1: calendar:rw, email:read_draft, commit_financial:never
	//    bob/assistant, version 1: calendar:rw
	// 2. The assistants propose a contract, and both people approve it
	//    Spending money: Ann's says "never, even if asked", and Bob's "must ask first"
	//    Email: Ann's says "may read and draft", and Bob's "must ask first"
	//    Longest meeting: Ann's says "60 minutes", and Bob's "120 minutes"
	//    Quiet hours: Ann's says "from 21:00 to 07:00 in Europe/Oslo", and Bob's "none"
	//    Always asks about: Ann's says "family, legal, money", and Bob's "nothing else"
	//    the contract is active
	// 3. A meeting of 30 minutes goes through
	//    Bob's assistant receives: A firm commitment about calendar for 30 minutes from Tuesday 14 January 2031, 10:00 (UTC+01:00)
	// 4. One of 90 minutes waits for Ann
	//    Ann is asked: It lasts 90 minutes, and your agent may agree to 60.
	//    Bob's assistant receives nothing
	// 5. So does one in her quiet hours
	//    Ann is asked: It falls in your quiet hours, from 21:00 to 07:00 in Europe/Oslo.
	//    Bob's assistant receives nothing
	// 6. A payment is denied
	//    scope_forbidden: the agent's manifest says commit_financial:never
	//    Bob's assistant receives nothing
	// 7. Ending the contract stops a commitment that is still queued
	//    the call is rejected, with no_relationship
	//    Bob's assistant receives nothing
	// <nil>
}
