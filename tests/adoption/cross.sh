#!/usr/bin/env bash
# Compiles and links the command, with cgo, for each GOOS/GOARCH given. It needs zig on PATH, and runs nothing.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The path is fixed because it is part of the build cache's keys.
sdk="${XDG_CACHE_HOME:-$HOME/.cache}/pyhost/cross-sdk"
mkdir -p "$sdk"
cp -R tests/adoption/testdata/include "$sdk"

# zig describes only libSystem. This describes another library by what Go's standard library imports from it.
describe() {
	local library=$1 file=$2 imports
	imports=$(grep -rh "^//go:cgo_import_dynamic .*/$library" "$(go env GOROOT)"/src/{crypto/x509,internal/syscall}/)
	mkdir -p "$(dirname "$sdk/$file")"
	cat >"$sdk/$file" <<-EOF
		--- !tapi-tbd
		tbd-version: 4
		targets: [ x86_64-macos, arm64-macos ]
		install-name: $(awk 'NR == 1 { print $4 }' <<<"$imports")
		exports:
		  - targets: [ x86_64-macos, arm64-macos ]
		    symbols: [ $(awk '{ print "_" $3 }' <<<"$imports" | sort -u | paste -sd, - | sed 's/,/, /g') ]
		...
	EOF
}
describe CoreFoundation CoreFoundation.framework/CoreFoundation.tbd
describe Security Security.framework/Security.tbd
describe libresolv libresolv.tbd

for platform; do
	echo "$platform"
	cpu=${platform#*/} && cpu=${cpu/amd64/x86_64} && cpu=${cpu/arm64/aarch64}
	case $platform in
	darwin/*) cc="zig cc -target $cpu-macos -isystem '$sdk/include'" link="-extldflags '-L$sdk -F$sdk'" ;;
	*) cc="zig cc -target $cpu-linux-gnu" link= ;;
	esac
	GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=1 CC=$cc go build -ldflags "-s -w $link" -o "dist/cross/$platform/pyhost" ./cmd/pyhost
done
