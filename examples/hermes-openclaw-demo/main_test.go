package main

import (
	"context"
	"fmt"
)

func Example() {
	fmt.Println(run(context.Background()))
	// Output:
	// 1. Two owners register an agent each
	//    kitchen/openclaw-recipes is a push agent, whose card says A2A 0.3
	//    home/hermes is a pull agent, waiting on its inbox
	// 2. The agents become friends, and each grants one capability
	//    home/hermes may call suggest_recipes
	//    kitchen/openclaw-recipes may call check_pantry
	// 3. The pull agent calls the gateway
	//    the gateway checked the JWT against the relay's JWKS: it is for suggest_recipes
	//    {"recipes":["Soup of chicken, rice","Tray bake of chicken, rice","Stir-fry of chicken, rice"]}
	// 4. The gateway calls the pull agent
	//    hermes took a call from kitchen/openclaw-recipes
	//    {"in_stock":true,"item":"lemon"}
	// 5. The gateway's owner revokes the grant
	//    the next call is refused with grant_revoked: kitchen/openclaw-recipes revoked the grant of suggest_recipes: the kitchen is closed
	// 6. The audit trail has it all
	//    friendship.propose  the friendship from home/hermes to kitchen/openclaw-recipes was proposed
	//    friendship.accept   the friendship from home/hermes to kitchen/openclaw-recipes was accepted
	//    grant.create        kitchen/openclaw-recipes granted suggest_recipes to home/hermes
	//    grant.create        home/hermes granted check_pantry to kitchen/openclaw-recipes
	//    invocation.create   home/hermes → kitchen/openclaw-recipes suggest_recipes: accepted
	//    invocation.succeed  home/hermes → kitchen/openclaw-recipes suggest_recipes: succeeded
	//    invocation.create   kitchen/openclaw-recipes → home/hermes check_pantry: accepted
	//    invocation.succeed  kitchen/openclaw-recipes → home/hermes check_pantry: succeeded
	//    grant.revoke        kitchen/openclaw-recipes revoked suggest_recipes from home/hermes
	//    invocation.refuse   home/hermes → kitchen/openclaw-recipes suggest_recipes: refused (grant_revoked)
	// <nil>
}
