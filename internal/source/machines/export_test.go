package machines

var ParseDomainStatus, ParseProxmoxConfig, TapsByVMID = parseDomainStatus, parseProxmoxConfig, tapsByVMID
