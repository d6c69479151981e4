# A one-value store behind the adapter protocol. The first argument selects a fault.
fault=$1
send() { printf '%s\n' "$1"; }
while read -r request; do
    case $request in
    *'"reset"'*)
        value=null
        send '{"ok":null,"settled":true}'
        ;;
    *'"Put"'*)
        value=${request##*[}
        value=${value%%]*}
        send '{"ok":null,"settled":true}'
        ;;
    *'"Get"'*)
        case $fault,$value in
        wrong-answer,2) send '{"ok":1,"settled":true}' ;;
        error,2) send '{"error":"the disk is full"}' ;;
        inconclusive,2) send '{"inconclusive":"the server is in maintenance"}' ;;
        crash,2) exit 7 ;;
        *) send '{"ok":'"$value"',"settled":true}' ;;
        esac
        ;;
    *'"Flush"'*)
        [ "$fault" = missing-event ] || send '{"event":"Flushed","args":['"$value"']}'
        value=null
        send '{"ok":null,"settled":true}'
        ;;
    esac
done
