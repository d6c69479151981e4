# Implements `lease.cord` on a virtual clock. The first argument selects a fault.
fault=$1
answer() { printf '{"ok":%s,"settled":true}\n' "$1"; }
while read -r request; do
    case $request in
    *'"reset"'*)
        is_held=true
        answer null
        ;;
    *'"Acquire"'*) answer '"lease-1"' ;;
    *'"wait"'*)
        [ "$fault" = wrong-answer ] || is_held=false
        [ "$fault" = missing-event ] || echo '{"event":"Expired","args":["lease-1"]}'
        answer null
        ;;
    *'"IsHeld"'*)
        case $fault,$is_held in
        crash,false) exit 7 ;;
        inconclusive,false) echo '{"inconclusive":"the server is in maintenance"}' ;;
        *) answer $is_held ;;
        esac
        ;;
    esac
done
