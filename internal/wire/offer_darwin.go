package wire

// holdsOffers is set because macOS may discard a socket that is closed by its sender while it is in flight.
const holdsOffers = true
