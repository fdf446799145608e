@{
    RootModule           = 'Chatpipe.psm1'
    ModuleVersion        = '@VERSION@'
    GUID                 = 'f38d9f03-cc2b-4b4b-a4a1-63972f8c6500'
    Author               = 'The chatpipe contributors'
    Description          = 'Send a notification to a Copilot chat in VS Code'
    PowerShellVersion    = '5.1'
    CompatiblePSEditions = @('Desktop', 'Core')
    RequiredAssemblies   = @('Chatpipe.dll')
    FunctionsToExport    = @('Send-ChatNotification')
    CmdletsToExport      = @()
    AliasesToExport      = @()
}
