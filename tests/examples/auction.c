/* The auction runs from its own configuration, and its ledger and its bidders agree. */
#include "support/node.h"
#include "support/scratch.h"

TestSuite(auction, .init = scratch_enter, .fini = scratch_remove, .timeout = 120);

Test(auction, each_lot_goes_to_its_last_bidder)
{
    trp_node_options options = {.file = AUCTION_YAML,
                                .overrides = (const char *[]){"data=data", nullptr}};
    trp_error error;
    cr_assert_eq(node_try_start(options, &error), TRP_OK, "%s", error.text);
    AWAIT(log_count("the auction is over"));
    node_stop();
    cr_expect_eq(log_count("failed"), 0);

    FILE *ledger = fopen("ledger.txt", "r");
    cr_assert(ledger);
    char what[8], lot[16], bidder[8], price_text[8], leader[8] = "", purchase[64];
    unsigned long last_price = 0, sales = 0;
    while (fscanf(ledger, "%7s %15s %7s %7s", what, lot, bidder, price_text) == 4) {
        unsigned long price = strtoul(price_text, nullptr, 10);
        if (strcmp(what, "bid") == 0) {
            cr_expect(price == last_price + 10 && (!last_price || strcmp(bidder, leader) != 0));
            memcpy(leader, bidder, sizeof leader);
            last_price = price;
            continue;
        }
        cr_expect(price && price == last_price && strcmp(bidder, leader) == 0);
        snprintf(purchase, sizeof purchase, "bidder.%s buys the %s for %lu", bidder, lot, price);
        cr_expect_eq(log_count(purchase), 1, "%s", purchase);
        last_price = 0;
        sales++;
    }
    fclose(ledger);
    cr_expect(sales == 3 && last_price == 0);
}
