#!/usr/bin/env perl
# Stands in for a shop's order service, on a free port of loopback, which it prints.
# It answers 503 while the file `outage` exists.
use strict;
use warnings;
use IO::Socket::INET;

my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 8) or die "listen: $!";
$SIG{PIPE} = 'IGNORE';
print $listener->sockport, "\n";
close STDOUT;

while (my $peer = $listener->accept) {
  my $request = do { local $/ = "\r\n\r\n"; <$peer> } // next;
  my ($status, $body) =
      -e 'outage'                            ? ('503 Service Unavailable', '{}')
    : $request =~ m{^GET /orders/GB20417735 } ? ('200 OK', '{"status": "delivered"}')
    :                                           ('404 Not Found', '{}');
  print $peer "HTTP/1.1 $status\r\nContent-Length: ", length $body, "\r\nConnection: close\r\n\r\n$body";
}
