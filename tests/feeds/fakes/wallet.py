"""A stand-in for the positions of Polymarket's Data API."""

ADDRESS = "0x" + "12ab" * 10


def build_holding(game, pick, shares, price, **fields):
    row = {"token_id": f"{game.id}:{pick}", "event_id": str(game.id), "current_size": shares}
    return row | {"total_size": 3 * shares, "avg_price": price, "entry_cost_usdc": shares * price} | fields


def serve_holdings(services, rows):
    """Serve the `rows` of ADDRESS in the requested events, two to a page."""

    def list_positions(request):
        query = request.query
        event_ids = query["event_id"].split(",") if query["user"] == ADDRESS else []
        selected, start = [row for row in rows if row["event_id"] in event_ids], int(query.get("cursor", 0))
        next_cursor = str(start + 2) if start + 2 < len(selected) else None
        return {"data": selected[start : start + 2], "pagination": {"next_cursor": next_cursor}}

    services.canned_responses["/v2/positions"] = list_positions
