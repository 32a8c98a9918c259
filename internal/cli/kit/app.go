package kit

// App holds what every command shares.
type App struct {
	JSON    bool
	Network string
	URL     string
}
