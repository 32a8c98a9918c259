package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/parley-relay/parley/internal/buildinfo"
	"github.com/parley-relay/parley/internal/chapter/chaptercli"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/server"
)

type serveFlags struct {
	storage                   server.Storage
	config                    server.Config
	listen, signup, quota     string
	tlsCert, tlsKey           string
	metricsListen             string
	logLevel, logFormat       string
	allowNets, trustedProxies []string
}

func serveCommand() *cobra.Command {
	var f serveFlags
	var flags *pflag.FlagSet
	cmd := kit.Local(kit.Doc("serve", "Run a relay", "parley serve", "parley serve --listen :8090 --public-url https://relay.example.com --allow-net 192.168.1.0/24").
		More("Each flag is also an environment variable: --public-url is PARLEY_PUBLIC_URL."),
		func(ctx context.Context, _ []string) error { return f.serve(ctx, flags) })
	flags = cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8090", "the address to listen on")
	flags.StringVar(&f.config.PublicURL, "public-url", "", "the URL that others reach the relay by; by default, from --listen")
	flags.StringVar(&f.signup, "signup", "invite", "invite (an admin's code is needed) or open")
	flags.StringSliceVar(&f.allowNets, "allow-net", nil, "a private `CIDR` range that the relay may dial, plain HTTP included; repeatable")
	flags.StringSliceVar(&f.trustedProxies, "trusted-proxy", nil, "a `CIDR` range whose X-Forwarded-For is believed; repeatable")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "a PEM certificate chain, to serve HTTPS")
	flags.StringVar(&f.tlsKey, "tls-key", "", "its PEM private key")
	flags.BoolVar(&f.config.UnlimitedUsers, "unlimited-users", false, "lift the limits on how much each user can make, as for admins; guests keep theirs")
	flags.IntVar(&f.config.RateLimit, "rate-limit", 1000, "requests a second for each credential; 0 is off")
	flags.StringVar(&f.quota, "quota", "10GiB", "payload bytes a day for each calling account; 0 is off")
	kit.RetentionFlag(cmd, &f.config.Relay.RetainPayloads, "retain-payloads", "delete inputs and outputs this long after a call ends, as in 30d; by default, never")
	kit.RetentionFlag(cmd, &f.config.Relay.RetainInvocations, "retain-invocations", "delete whole calls this long after they end; by default, never")
	kit.SpanFlag(cmd, &f.config.ClientTimeout, "client-timeout", server.DefaultClientTimeout, "drop a client that stalls this long in sending a request or taking an answer")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug (a line for every request), info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&f.metricsListen, "metrics-listen", "", "an address to serve Prometheus /metrics and profiles on, with no authentication")
	chaptercli.ChapterFlags(cmd, &f.config.Chapter)
	storageFlags(cmd, &f.storage)
	return cmd
}

// storageFlags also lets the environment set every flag of the command.
func storageFlags(cmd *cobra.Command, storage *server.Storage) {
	cmd.Flags().StringVar(&storage.Dir, "data", "./parley-data", "the folder for the data file and the master key")
	cmd.Flags().StringVar(&storage.DatabaseURL, "database-url", "", "a PostgreSQL URL; the relay then needs PARLEY_MASTER_KEY")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		storage.MasterKey = os.Getenv("PARLEY_MASTER_KEY")
		cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
			name := variableOf(flag.Name)
			if value := strings.TrimSpace(os.Getenv(name)); value != "" && !flag.Changed && err == nil {
				err = flag.Value.Set(value)
				if err != nil {
					err = fmt.Errorf("%s: %w", name, err)
				}
			}
		})
		return err
	}
}

// variableOf returns the environment variable that stands for a flag.
func variableOf(flag string) string {
	return "PARLEY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func (f *serveFlags) parse() (err error) {
	c := &f.config
	c.OpenSignup = f.signup == "open"
	c.Relay.Quota, err = kit.ParseSize("--quota", f.quota)
	if err != nil {
		return err
	}
	switch {
	case !c.OpenSignup && f.signup != "invite":
		return fmt.Errorf("--signup can be invite or open, not %q", f.signup)
	case c.RateLimit < 0:
		return errors.New("--rate-limit cannot be negative; 0 turns it off")
	}
	c.Log, err = newLogger(f.logLevel, f.logFormat)
	if err != nil {
		return err
	}
	c.AllowNets, err = parseRanges("--allow-net", f.allowNets)
	if err != nil {
		return err
	}
	c.TrustedProxies, err = parseRanges("--trusted-proxy", f.trustedProxies)
	return err
}

func newLogger(levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, fmt.Errorf("--log-level can be debug, info, warn or error, not %q", levelName)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format can be text or json, not %q", format)
}

func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}

func parseRanges(flag string, values []string) (ranges []netip.Prefix, _ error) {
	for text := range strings.FieldsSeq(strings.Join(values, " ")) {
		prefix, err := netip.ParsePrefix(text)
		if ip, notIP := netip.ParseAddr(text); notIP == nil {
			prefix, err = ip.Prefix(ip.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%s takes a range such as 192.168.1.0/24, not %q", flag, text)
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, nil
}

func (f *serveFlags) serve(ctx context.Context, flags *pflag.FlagSet) (err error) {
	if err := f.parse(); err != nil {
		return err
	}
	f.config.TLS, err = f.loadTLS(ctx, flags)
	if err != nil {
		return err
	}
	db, err := f.storage.OpenStore(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	master, err := f.storage.OpenMasterKey(ctx, db)
	if err != nil {
		return err
	}
	listener, err := listen(ctx, "--listen", f.listen)
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // serving closes it first
	if f.metricsListen != "" {
		f.config.Metrics, err = listen(ctx, "--metrics-listen", f.metricsListen)
		if err != nil {
			return err
		}
		defer f.config.Metrics.Close() //nolint:errcheck // likewise
	}
	node, err := server.New(ctx, f.config, listener, db, master)
	if errors.Is(err, auth.ErrWrongMasterKey) {
		return fmt.Errorf("%w; put the right one in PARLEY_MASTER_KEY, or with bbolt, in %s", err, f.storage.KeyFile())
	}
	if err != nil {
		return err
	}
	code, err := node.Registry.SetupCode(ctx)
	if err != nil {
		return err
	}
	if code != "" {
		kit.Say("This relay has no admin yet. Setup code: %s", code)
		kit.Say("  Open %s/ in a browser, or run:", node.URL())
		kit.Say("  parley signup --url %s --email YOU@example.com --name NAME --code %s", node.URL(), code)
	}
	if f.logFormat == "json" {
		f.config.Log.Info("serving", "url", node.URL(), "version", buildinfo.Version())
	} else {
		kit.Say("Parley is serving %s", node.URL())
	}
	// A node that cannot drain, as when its database hangs, must still go. Nothing acknowledged is lost by that.
	context.AfterFunc(ctx, func() { time.AfterFunc(28*time.Second, func() { os.Exit(kit.ExitFailure) }) })
	if os.Getenv("GOGC") == "" {
		go paceCollector(ctx)
	}
	return node.Run(ctx)
}
