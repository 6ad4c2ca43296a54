package wire

const holdsOffers = false
