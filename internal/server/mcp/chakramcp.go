package mcp

import "github.com/parley-relay/parley/api"

type noticeArguments struct {
	Agent    string `json:"agent_id,omitempty"`
	Limit    int    `json:"limit,omitzero"`
	WaitSecs int    `json:"wait_seconds,omitzero"`
}

// unlistedTools answer programs that were written for ChakraMCP. A model is better off without them.
var unlistedTools = []tool{
	releaseTool,
	answerFriendship("counter_friendship", adds, "", api.FriendshipCountered),
	answerFriendship("cancel_friendship", adds, "", api.FriendshipCancelled),
	newTool("list_my_accounts", reads, "", func(v *visit, _ struct{}) (map[string]any, error) {
		me, err := v.Registry.Me(v.Ctx, v.Actor)
		return map[string]any{"accounts": me.Memberships}, err
	}),
	newTool("list_network_agents", reads, "", func(v *visit, in paging) (map[string]any, error) {
		agents, err := v.Registry.Network(v.Ctx, v.Actor, in.page())
		return page("agents", agents, err)
	}),
	newTool("get_agent", reads, "", func(v *visit, in oneAgent) (api.Agent, error) { return v.Registry.Agent(v.Ctx, v.Actor, in.Agent) }),
	newTool("list_capabilities", reads, "", func(v *visit, in oneAgent) (map[string]any, error) {
		capabilities, err := v.Registry.Capabilities(v.Ctx, v.Actor, in.Agent, api.Page{})
		return page("capabilities", capabilities, err)
	}),
	newTool("pull_notices", adds, "", func(v *visit, in noticeArguments) (shown map[string]any, err error) {
		in.Agent, err = v.actingAs(in.Agent)
		if err != nil {
			return nil, err
		}
		notices, err := v.Notices(api.NoticeQuery{Agent: in.Agent, Limit: in.Limit, WaitSecs: in.WaitSecs})
		return map[string]any{"notices": notices}, err
	}),
}
