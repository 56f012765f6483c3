package cli

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/causes"
	"github.com/tieout/tieout/schema"
)

func (a *app) demo() *cobra.Command {
	request := request{id: schema.NewRunID(), local: true, job: schema.Job{
		Name:  "demo",
		Left:  schema.Side{Location: "shop.csv"},
		Right: schema.Side{Location: "warehouse.csv"},
		Key:   []string{"order_id"},
	}}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Make a pair of sample files and compare them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if request.dir, err = os.MkdirTemp("", "tieout-demo-"); err != nil {
				return err
			}
			shop, warehouse := demoFiles()
			if err := errors.Join(
				os.WriteFile(filepath.Join(request.dir, request.job.Left.Location), shop, 0o600),
				os.WriteFile(filepath.Join(request.dir, request.job.Right.Location), warehouse, 0o600),
			); err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "A shop's orders against a warehouse's copy, which spells things its own way:\n\n"+
				"  cd %s\n  tieout diff shop.csv warehouse.csv --key order_id\n\n", causes.ShellWord(request.dir))
			err = a.run(cmd.Context(), request)
			if a.status == exitDifferent {
				a.status = exitEqual
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&request.json, "json", false, "print the summary as JSON")
	return cmd
}

// demoFiles returns orders and a copy of them that has been through what copies go through.
func demoFiles() (left, right []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices string) string {
		all := strings.Split(choices, ",")
		return all[random.IntN(len(all))]
	}
	shop := bytes.NewBufferString("order_id,customer,city,amount,status,placed_at\n")
	warehouse := bytes.NewBufferString("OrderId;PlacedAt;Customer;City;Status;Amount\n")
	placed := time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)
	for id := 10001; id <= 15000; id++ {
		customer := pick("Amara,Bruno,Chen,Dana,Emil,Farah,Goran,Hana") + " " + pick("Okafor,Silva,Wei,Novak,Haddad,Ito,Berg")
		city, status := pick("Lisbon,Lagos,Osaka,Leeds,Denver,Pune"), pick("paid,paid,shipped,shipped,delivered")
		cents := 500 + random.IntN(30000)
		placed = placed.Add(time.Duration(random.IntN(600)) * time.Second)
		if id == 12750 {
			city = "Zürich"
		}
		if id != 15000 {
			fmt.Fprintf(shop, "%d,%s,%s,%d.%02d,%s,%s\n", id, customer, city, cents/100, cents%100, status, placed.Format(time.DateTime))
		}

		copied := placed
		switch id {
		case 10412, 13377:
			cents++
		case 10988:
			customer += " "
		case 11620:
			status, cents = "refunded", 0
		case 12750:
			city = "ZÃ¼rich"
		case 14102:
			copied = placed.Add(time.Hour)
		case 12048, 12049:
			continue
		}
		fmt.Fprintf(warehouse, "%d;%s;%s;%s;%s;%d.%02d00\n", id, copied.Format(time.RFC3339), customer, city, status, cents/100, cents%100)
	}
	return shop.Bytes(), warehouse.Bytes()
}
