#!/usr/bin/env bash
# The Debian package names what it needs, and its systemd unit runs a node.
source tests/cli/common.sh

cpack --config "$build/CPackConfig.cmake" -B "$scratch/packages"
package=$(echo "$scratch"/packages/troupe_*.deb)
expect 0 dpkg-deb --field "$package" Depends
[[ $out == *libjemalloc2* && $out == *libprotobuf-c1* && $out != *troupe* ]] || fail "needs: $out"
[[ "troupe $(dpkg-deb --field "$package" Version)" == "$("$troupe" --version)" ]] ||
    fail "the package has another version than the command"

root=$scratch/root
dpkg-deb --extract "$package" "$root"
for file in bin/protoc-gen-troupe include/troupe/troupe.h share/troupe/js/troupe.js \
    share/doc/troupe/{copyright,docs/tutorial.md}; do
    [[ -f $root/usr/$file ]] || fail "the package lacks $file"
done

for page in "$root"/usr/share/doc/troupe/{README.md,docs/*.md}; do
    while read -r link; do
        [[ -e ${page%/*}/$link ]] || fail "${page##*/} links to $link, which the package lacks"
    done < <(grep -oP '\]\(\K[\w./-]+(?=[#)])' "$page")
done

# unit_arguments KEY: sets $arguments to those of the unit's command, as for troupe@game.
unit_arguments() {
    read -ra arguments < <(sed -n -e "s|/etc/|$root&|; s|%S|$root/var/lib|g; s|%i|game|g" \
        -e "s/^$1=troupe //p" "$root/usr/lib/systemd/system/troupe@.service")
}

mkdir -p "$root"/{etc,var/lib}/troupe
cp "$world/libworld.so" "$root/etc/troupe"
echo '{modules: [libworld.so], scenes: {map: {type: Map}}}' >"$root/etc/troupe/game.yaml"
unit_arguments ExecStart
"$root/usr/bin/troupe" "${arguments[@]}" </dev/null 2>"$scratch/node.log" &
node_pid=$!
wait_for_log 'started 1 scene ' || fail "$(<"$scratch/node.log")"
unit_arguments ExecReload
expect 0 "$root/usr/bin/troupe" "${arguments[@]}"
wait_for_log 'reload 1 of all modules'
stop_node TERM
