package pyinstall

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/pyfind"
)

func TestPackageIsInstalledOnceBesideTheUsersPython(t *testing.T) {
	for tool, c := range map[string]struct{ site, args string }{
		"conda": {"/lib/python3.14/site-packages", "create --yes --quiet --prefix DIR --override-channels --channel conda-forge python=3.14 libpython jinja2==3.1"},
		"uv":    {"", "pip install --quiet --target DIR --python PYTHON jinja2==3.1"},
	} {
		t.Run(tool, func(t *testing.T) {
			m := newMachine(t)
			t.Setenv(pyfind.SourceEnv, m.home+"/python")
			link := filepath.Join(m.link, "../packages/jinja2==3.1")
			install := func() error {
				dir, err := Package(t.Context(), "jinja2==3.1", io.Discard)
				assert.Equal(t, link, dir)
				return err
			}
			require.ErrorContains(t, install(), "pip install --target")

			m.script("bin/"+tool, `mkdir -p "$5"`)
			require.ErrorContains(t, install(), "installing jinja2 with "+tool)
			assert.NoFileExists(t, link)

			m.script("bin/"+tool, record+`mkdir -p "$5`+c.site+`/jinja2"`)
			for range 2 {
				require.NoError(t, install())
			}
			assert.DirExists(t, link+"/jinja2")
			args := strings.NewReplacer("DIR", link+".store", "PYTHON", m.home+"/python").Replace(c.args)
			assert.Equal(t, []string{tool + " " + args}, m.runs())
		})
	}
}
