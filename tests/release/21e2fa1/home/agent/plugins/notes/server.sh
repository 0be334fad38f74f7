# The least that an MCP server can be. Its tool `key` tells the variable KEY.
while read -r line; do
    id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\),.*/\1/p')
    case $line in
        *'"initialize"'*)
            answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"tiny","version":"1"}}' ;;
        *'"tools/list"'*)
            answer='"result":{"tools":[{"name":"key","description":"Tells KEY","inputSchema":{"type":"object"}},{"name":"drop","inputSchema":{"type":"object"}}]}' ;;
        *'"tools/call"'*)
            answer='"result":{"content":[{"type":"text","text":"'$KEY'"}]}' ;;
        *)
            answer='"error":{"code":-32601,"message":"no such method"}' ;;
    esac
    [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$answer}"
done
